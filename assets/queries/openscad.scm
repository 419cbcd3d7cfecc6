; An OpenSCAD module is a procedure, not a namespace.
(module_item name: (_) @name) @function
(function_item name: (_) @name) @function
(source_file (var_declaration (assignment name: (_) @name value: (function_lit))) @function)
(source_file (var_declaration (assignment name: (_) @name)) @variable)

(include_statement (include_path) @import)
(use_statement (include_path) @import)

(module_call name: (identifier) @call)
(function_call name: (identifier) @call)
