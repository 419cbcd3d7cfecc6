(namespace_definition name: (_) @name) @module
(class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(trait_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(enum_case name: (_) @name) @variant
(function_definition name: (_) @name) @function
(method_declaration name: (_) @name) @method

(property_declaration (property_element name: (variable_name (name) @name))) @field
(property_promotion_parameter name: (variable_name (name) @name)) @field
(const_declaration (const_element . (name) @name)) @constant
(function_call_expression
  function: (name) @_define
  arguments: (arguments . (argument [(string) (encapsed_string)] @name))
  (#eq? @_define "define")) @constant
(program (expression_statement (assignment_expression left: (variable_name (name) @name)) @variable))

(namespace_use_declaration (namespace_use_clause . [(name) (qualified_name)] @import))
(namespace_use_declaration
  (namespace_name) @import
  body: (namespace_use_group (namespace_use_clause . [(name) (qualified_name)] @member)))
; The path may be in brackets, or follow `__DIR__ .`.
(require_expression [
  [(string) (encapsed_string)] @import
  (_ [(string) (encapsed_string)] @import .)
  (parenthesized_expression (binary_expression right: [(string) (encapsed_string)] @import))
])
(require_once_expression [
  [(string) (encapsed_string)] @import
  (_ [(string) (encapsed_string)] @import .)
  (parenthesized_expression (binary_expression right: [(string) (encapsed_string)] @import))
])
(include_expression [
  [(string) (encapsed_string)] @import
  (_ [(string) (encapsed_string)] @import .)
  (parenthesized_expression (binary_expression right: [(string) (encapsed_string)] @import))
])
(include_once_expression [
  [(string) (encapsed_string)] @import
  (_ [(string) (encapsed_string)] @import .)
  (parenthesized_expression (binary_expression right: [(string) (encapsed_string)] @import))
])

(function_call_expression function: [(name) @call (qualified_name (name) @call)])
(member_call_expression name: (name) @call)
(nullsafe_member_call_expression name: (name) @call)
(scoped_call_expression name: (name) @call)
(object_creation_expression [(name) @call (qualified_name (name) @call)])
