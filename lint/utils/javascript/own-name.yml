# A callee that names the function around it, as in `load()`, `this.load()` or `Api.load()`.
id: javascript-own-name
language: tsx
utils:
  binds-name:
    any:
      - { kind: variable_declarator, has: { field: name, pattern: $NAME } }
      - { kind: assignment_expression, has: { field: left, pattern: $NAME } }
  own-function:
    any:
      - { not: { kind: method_definition }, has: { field: name, pattern: $NAME } }
      - inside: { matches: binds-name }
      - inside: { inside: { regex: '^(React\.)?useCallback\b', inside: { matches: binds-name } } }
  own-method:
    any:
      - { kind: method_definition, has: { field: name, pattern: $NAME } }
      - inside: { kind: public_field_definition, has: { field: name, pattern: $NAME } }
      - inside: { kind: pair, has: { field: key, pattern: $NAME } }
      - inside: { kind: assignment_expression, has: { field: left, has: { field: property, pattern: $NAME } } }
  own-receiver:
    pattern: $OWNER
    any:
      - regex: ^(_?this\d*|self|that|(module\.)?exports)$
      - inside:
          stopBy: end
          kind: class_declaration, variable_declarator
          has: { field: name, pattern: $OWNER }
          not: { has: { field: value, not: { kind: object } } }
  names-own-function:
    kind: identifier
    pattern: $NAME
    inside:
      stopBy: { matches: javascript-scope }
      all:
        - matches: javascript-scope
        - matches: own-function
        - not: { has: { stopBy: end, matches: binds-name } }
  names-own-method:
    kind: member_expression
    all:
      - has: { field: property, pattern: $NAME }
      - has: { field: object, matches: own-receiver }
    inside: { stopBy: { matches: javascript-scope }, all: [matches: javascript-scope, matches: own-method] }
rule:
  any: [matches: names-own-function, matches: names-own-method]
