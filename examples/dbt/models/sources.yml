sources:
  - name: recsql
    database: r
    schema: main
    tables:
      - name: recommendation_scores
      - name: items
