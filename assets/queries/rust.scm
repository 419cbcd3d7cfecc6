(function_item name: (_) @name) @function
(function_signature_item name: (_) @name) @function
(struct_item name: (_) @name) @struct
(union_item name: (_) @name) @struct
(enum_item name: (_) @name) @enum
(enum_variant name: (_) @name) @variant
(field_declaration name: (_) @name) @field
(trait_item name: (_) @name) @interface
(type_item name: (_) @name) @type
(associated_type name: (_) @name) @type
(mod_item name: (_) @name) @module
(macro_definition name: (_) @name) @macro
((const_item name: (_) @name) @constant (#not-eq? @name "_"))
(static_item name: (_) @name) @variable

(impl_item
  type: [
    (type_identifier) @name
    (primitive_type) @name
    (tuple_type) @name
    (array_type) @name
    (unit_type) @name
    (scoped_type_identifier name: (_) @name)
    (dynamic_type trait: (_) @name)
    (generic_type type: [(type_identifier) @name (scoped_type_identifier name: (_) @name)])
    (pointer_type type: (_) @name)
    (reference_type
      type: [
        (type_identifier) @name
        (primitive_type) @name
        (array_type) @name
        (scoped_type_identifier name: (_) @name)
        (generic_type type: (_) @name)
      ])
  ]) @scope

(mod_item name: (_) @import !body)
(extern_crate_declaration name: (_) @import)
(use_declaration
  argument: [
    (identifier) @import
    (scoped_identifier) @import
    (use_as_clause path: (_) @import)
    (use_wildcard (_) @import)
    (scoped_use_list path: (_) @import)
  ])
(use_declaration
  argument: (scoped_use_list
    path: (_) @import
    list: (use_list [
      (identifier) @member
      (scoped_identifier) @member
      (use_as_clause path: (_) @member)
      (use_wildcard (_) @member)
      (scoped_use_list path: (_) @member)
    ])))

(call_expression
  function: [
    (identifier) @call
    (scoped_identifier name: (_) @call)
    (field_expression field: (field_identifier) @call)
  ])
(generic_function
  function: [
    (identifier) @call
    (scoped_identifier name: (_) @call)
    (field_expression field: (field_identifier) @call)
  ])
(macro_invocation macro: [(identifier) @call (scoped_identifier name: (_) @call)])
(struct_expression name: [(type_identifier) @call (scoped_type_identifier name: (_) @call)])
; A macro's arguments are bare tokens, so there a name before "(" is taken for a call.
(token_tree (identifier) @call . (token_tree . "("))
