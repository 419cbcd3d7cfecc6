(function_declaration name: (_) @name) @function
(method_declaration
  receiver: (parameter_list
    (parameter_declaration
      type: [
        (type_identifier) @owner
        (generic_type type: (_) @owner)
        (pointer_type [(type_identifier) @owner (generic_type type: (_) @owner)])
      ]))
  name: (_) @name) @method
(method_elem name: (_) @name) @method

(type_spec name: (_) @name type: (struct_type)) @struct
(type_spec name: (_) @name type: (interface_type)) @interface
(type_spec name: (_) @name) @type
(type_alias name: (_) @name) @type
(type_spec
  type: (struct_type (field_declaration_list (field_declaration (field_identifier) @name) @field)))

(source_file
  (const_declaration (const_spec (identifier) @name) @constant)
  (#not-eq? @name "_"))
(source_file
  (var_declaration [
    (var_spec (identifier) @name) @variable
    (var_spec_list (var_spec (identifier) @name) @variable)
  ])
  (#not-eq? @name "_"))

(import_spec path: (_) @import)

(call_expression function: [(identifier) @call (selector_expression field: (_) @call)])
(composite_literal
  type: [
    (type_identifier) @call
    (qualified_type name: (_) @call)
    (generic_type type: [(type_identifier) @call (qualified_type name: (_) @call)])
  ])
