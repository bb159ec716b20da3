-- dev(j,i) = the mean of r(.,j) - r(.,i) over the card(j,i) users who rated both.
CREATE OR REPLACE VIEW deviations AS
SELECT * FROM _recsql.deviation_rows();

COMMENT ON VIEW deviations IS
'Mean of item minus other item over their card common raters, and over those who (dis)like both.';
