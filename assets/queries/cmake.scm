(function_def (function_command (argument_list . (argument) @name))) @function
(macro_def (macro_command (argument_list . (argument) @name))) @macro

(normal_command
  (identifier) @_command
  (argument_list . (argument) @name)
  (#match? @_command "(?i)^project$")) @module
(normal_command
  (identifier) @_command
  (argument_list . (argument) @name)
  (#match? @_command "(?i)^add_(library|executable|custom_target)$")) @target
(normal_command
  (identifier) @_command
  (argument_list . (argument) @name)
  (#match? @_command "(?i)^(cmake_dependent_)?option$")) @variable
(source_file
  [
    (normal_command (identifier) @_command (argument_list . (argument) @name)) @variable
    (if_condition
      (body (normal_command (identifier) @_command (argument_list . (argument) @name)) @variable))
  ]
  (#match? @_command "(?i)^set$")
  (#not-match? @name "[{]"))

(normal_command
  (identifier) @_command
  (argument_list . (argument) @import)
  (#match? @_command "(?i)^(include|add_subdirectory)$"))

(normal_command (identifier) @call)
