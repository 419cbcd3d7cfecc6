; Follows c.scm.

(namespace_definition name: (_) @name) @module
(class_specifier
  name: [(type_identifier) @name (template_type name: (_) @name) (qualified_identifier name: (_) @name)]
  body: (_)) @class
(struct_specifier
  name: [(template_type name: (_) @name) (qualified_identifier name: (_) @name)]
  body: (_)) @struct
(alias_declaration name: (_) @name) @type
(concept_definition name: (_) @name) @interface

(function_definition
  declarator: [
    (function_declarator declarator: [(identifier) (field_identifier) (destructor_name) (operator_name)] @name)
    (function_declarator declarator: (template_function name: (_) @name))
    (operator_cast type: (_) @name)
    (_ (function_declarator declarator: [(identifier) (field_identifier) (operator_name)] @name))
    (_ (_ (function_declarator declarator: [(identifier) (field_identifier) (operator_name)] @name)))
  ]) @function

(function_definition
  declarator: (function_declarator
    declarator: [
      (qualified_identifier
        scope: [(namespace_identifier) @owner (template_type name: (_) @owner)]
        name: [(identifier) (destructor_name) (operator_name)] @name)
      (qualified_identifier
        name: (qualified_identifier
          scope: [(namespace_identifier) @owner (template_type name: (_) @owner)]
          name: [(identifier) (destructor_name) (operator_name)] @name))
      (qualified_identifier
        name: (qualified_identifier name: (qualified_identifier scope: (_) @owner name: (_) @name)))
    ])) @method
; The same, returning a pointer or a reference.
(function_definition
  declarator: (_
    (function_declarator
      declarator: [
        (qualified_identifier
          scope: [(namespace_identifier) @owner (template_type name: (_) @owner)]
          name: [(identifier) (operator_name)] @name)
        (qualified_identifier name: (qualified_identifier scope: (_) @owner name: (_) @name))
      ]))) @method
(function_definition
  declarator: (pointer_declarator
    (_ (function_declarator declarator: (qualified_identifier scope: (_) @owner name: (_) @name))))) @method

(field_declaration
  declarator: [
    (function_declarator declarator: [(field_identifier) (operator_name)] @name)
    (_ (function_declarator declarator: [(field_identifier) (operator_name)] @name))
    (_ (_ (function_declarator declarator: (field_identifier) @name)))
  ]) @method
(field_declaration_list
  [
    (declaration declarator: (function_declarator declarator: (_) @name))
    (template_declaration
      (declaration
        declarator: [
          (function_declarator declarator: (_) @name)
          (_ (function_declarator declarator: (_) @name))
        ]))
  ] @method)
(field_declaration declarator: (reference_declarator (field_identifier) @name)) @field

(declaration_list
  (declaration
    declarator: [
      (identifier) @name
      (_ !parameters declarator: [(identifier) @name (_ !parameters declarator: [(identifier) @name (_ !parameters declarator: (identifier) @name)])])
    ]) @variable
  (#not-match? @variable "^extern\\s"))

(call_expression
  function: [
    (template_function name: (_) @call)
    (field_expression field: (template_method name: (_) @call))
    (qualified_identifier
      name: [
        (identifier) @call
        (template_function name: (_) @call)
        (qualified_identifier
          name: [(identifier) @call (template_function name: (_) @call) (qualified_identifier name: (identifier) @call)])
      ])
  ])
(new_expression
  type: [
    (type_identifier) @call
    (template_type name: (_) @call)
    (qualified_identifier name: [(type_identifier) @call (template_type name: (_) @call)])
  ])
