shop:
  target: local
  outputs:
    local:
      type: duckdb
      path: warehouse.duckdb
      attach:
        - path: "{{ env_var('RECSQL_DB', 'recsql.duckdb') }}"
          alias: r
          read_only: true
