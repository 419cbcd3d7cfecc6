; Follows javascript.scm.

(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(type_alias_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @enum
(enum_body name: (_) @name @variant)
(enum_assignment name: (_) @name) @variant
(internal_module name: (_) @name) @module
(module name: (_) @name) @module
(function_signature name: (_) @name) @function
(internal_module
  body: (statement_block (lexical_declaration (variable_declarator name: (identifier) @name) @variable)))
(ambient_declaration (_ (variable_declarator name: (identifier) @name) @variable))

(abstract_method_signature name: (_) @name) @method
(class_body (method_signature name: (_) @name) @method)
(public_field_definition name: (_) @name value: [(arrow_function) (function_expression)]) @method
(public_field_definition name: (_) @name) @field
(required_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @name) @field
(optional_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @name) @field

; Members of named types only, not of a type written out in a parameter.
(interface_body (method_signature name: (_) @name) @method)
(interface_body (property_signature name: (_) @name) @field)
(type_alias_declaration value: (object_type (method_signature name: (_) @name) @method))
(type_alias_declaration value: (object_type (property_signature name: (_) @name) @field))

(import_require_clause source: (_) @import)
