(function_definition name: (_) @name) @function

(program
  (declaration_command "readonly" (variable_assignment name: (variable_name) @name) @constant))
(program
  [
    (variable_assignment name: (variable_name) @name) @variable
    (variable_assignments (variable_assignment name: (variable_name) @name) @variable)
    (declaration_command (variable_assignment name: (variable_name) @name) @variable)
  ])

(command
  name: (command_name) @_source
  .
  argument: (_) @import
  (#any-of? @_source "source" "."))

(command_name (word) @call)
