-- type: sql
-- description: Totals each member's fees.
-- inputs: [late_fees.py]
-- into_table: balances
-- outputs:
--   - name: balances
--     columns: [member, cents]

SELECT member, sum(cents) AS cents FROM fees GROUP BY member
