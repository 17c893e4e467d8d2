id: javascript-condition
language: tsx
rule:
  any:
    - inside: { kind: "if_statement, ternary_expression, while_statement, do_statement", field: condition }
    # `left && retry()`
    - inside: { kind: binary_expression, field: left, inside: { kind: "expression_statement, return_statement, arrow_function" } }
