(class_declaration "interface" name: (_) @name) @interface
(class_declaration (modifiers (class_modifier "enum")) name: (_) @name) @enum
(class_declaration name: (_) @name) @class
(object_declaration name: (_) @name) @class
(companion_object name: (_) @name) @class
(enum_entry (identifier) @name) @variant
(type_alias type: (identifier) @name) @type
(function_declaration name: (_) @name) @function
(secondary_constructor "constructor" @name) @method

(property_declaration
  (modifiers (property_modifier "const"))
  (variable_declaration (identifier) @name)) @constant
(source_file (property_declaration (variable_declaration (identifier) @name)) @variable)
(class_body (property_declaration (variable_declaration (identifier) @name)) @field)
(enum_class_body (property_declaration (variable_declaration (identifier) @name)) @field)
(class_parameter ["val" "var"] . (identifier) @name) @field

(import (qualified_identifier) @import)

(call_expression . [(identifier) @call (navigation_expression (identifier) @call .)])
(constructor_invocation (user_type (identifier) @call .))
(infix_expression . (_) . (identifier) @call . (_))
