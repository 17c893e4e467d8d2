# A callee that names the function around it, as in `load()`, `self.load()` or `Api.load()`.
id: python-own-name
language: python
utils:
  own-receiver:
    pattern: $OWNER
    any:
      - regex: ^(self|cls)$
      - inside: { stopBy: end, kind: class_definition, has: { field: name, pattern: $OWNER } }
  method:
    any:
      - inside: { inside: { kind: class_definition } }
      - inside: { kind: decorated_definition, inside: { inside: { kind: class_definition } } }
  binds-name:
    any:
      - { kind: assignment, has: { field: left, pattern: $NAME } }
      - { kind: import_from_statement, has: { stopBy: end, pattern: $NAME } }
  definition:
    kind: function_definition
    has: { field: name, pattern: $NAME }
rule:
  any:
    - kind: identifier
      pattern: $NAME
      inside:
        stopBy: { matches: python-scope }
        all:
          - matches: definition
          - not: { any: [matches: method, has: { stopBy: end, matches: binds-name }] }
    - kind: attribute
      all:
        - has: { field: attribute, pattern: $NAME }
        - has: { field: object, matches: own-receiver }
        - inside: { stopBy: { matches: python-scope }, all: [matches: definition, matches: method] }
