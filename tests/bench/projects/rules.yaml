# Copied into each project's folder. sales.py counts the same failures with polars.
rulesets:
  sales:
    rules:
      email: { column: email, matches: '^[^@\s]+@[^@\s]+\.[^@\s]+$' }
      customer: { column: customer, not_null: true }
      quantity: quantity BETWEEN 1 AND 1000
      order_id: { column: order_id, unique: true }
