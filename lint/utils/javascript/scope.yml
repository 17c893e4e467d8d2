# A function, other than a step of a promise chain: those belong to the function around them.
id: javascript-scope
language: tsx
rule:
  kind: function_declaration, function_expression, arrow_function, method_definition, generator_function, generator_function_declaration
  not:
    inside:
      kind: arguments
      follows:
        stopBy: end
        any:
          - { kind: identifier, regex: ^Promise$ }
          - { kind: member_expression, has: { field: property, regex: ^(then|catch|finally)$ } }
