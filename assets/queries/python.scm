(decorated_definition definition: (function_definition name: (_) @name)) @function
(decorated_definition definition: (class_definition name: (_) @name)) @class
(function_definition name: (_) @name) @function
(class_definition name: (_) @name) @class
(type_alias_statement left: (type [(identifier) @name (generic_type (identifier) @name)])) @type

(class_definition
  body: (block
    (expression_statement
      (assignment left: [(identifier) @name (pattern_list (identifier) @name)]) @field)))

(module
  (expression_statement (assignment left: (identifier) @name right: (lambda)) @function))
(module
  (expression_statement (assignment left: (identifier) @name) @constant)
  (#match? @name "^_*[A-Z][A-Z0-9_]*$"))
(module
  (expression_statement
    (assignment
      left: [
        (identifier) @name
        (pattern_list (identifier) @name)
        (tuple_pattern (identifier) @name)
      ]) @variable))

; What a top-level `if` or `try` assigns still belongs to the module.
(module
  [
    (if_statement [
      (block (expression_statement (assignment left: (identifier) @name) @variable))
      (_ (block (expression_statement (assignment left: (identifier) @name) @variable)))
    ])
    (try_statement [
      (block (expression_statement (assignment left: (identifier) @name) @variable))
      (_ (block (expression_statement (assignment left: (identifier) @name) @variable)))
    ])
  ])

(import_statement name: [(dotted_name) @import (aliased_import name: (_) @import)])
(import_from_statement module_name: (_) @import (wildcard_import))
(import_from_statement
  module_name: (_) @import
  name: [(dotted_name) @member (aliased_import name: (_) @member)])

(call function: [(identifier) @call (attribute attribute: (_) @call)])
(decorator [(identifier) @call (attribute attribute: (_) @call)])
