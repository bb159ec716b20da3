-- The rows of `deviations`, in stages for a preview.
CREATE OR REPLACE MACRO _recsql.deviation_rows() AS TABLE
    SELECT * FROM _recsql.select_preview_form(
        _recsql.is_preview('deviations'),
        '_recsql.all_deviations', '_recsql.deviations_for_items', '_recsql.item_totals'
    );
