(function_declaration
  name: [(identifier) @name (dot_index_expression table: (_) @owner field: (_) @name)]) @function
(function_declaration name: (method_index_expression table: (_) @owner method: (_) @name)) @method
(assignment_statement
  (variable_list . [(identifier) @name (dot_index_expression table: (_) @owner field: (_) @name)])
  (expression_list . (function_definition))) @function
(field . name: (identifier) @name value: (function_definition)) @function

(chunk
  (variable_declaration [
    (variable_list (identifier) @name)
    (assignment_statement (variable_list (identifier) @name))
  ]) @variable)
(chunk (assignment_statement (variable_list (identifier) @name)) @variable)
(chunk
  (assignment_statement
    (variable_list (dot_index_expression table: (identifier) @owner field: (_) @name))) @field)

(function_call
  name: (identifier) @_require
  arguments: (arguments . (string content: (_) @import))
  (#any-of? @_require "require" "dofile" "loadfile"))

(function_call
  name: [
    (identifier) @call
    (dot_index_expression field: (_) @call)
    (method_index_expression method: (_) @call)
  ])
