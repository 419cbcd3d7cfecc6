(function_definition name: (_) @name) @function
(method_declaration name: (_) @name) @function
(constructor_declaration name: (_) @name) @method
(class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(enum_constant name: (_) @name) @variant
(field_declaration declarator: (variable_declarator name: (_) @name)) @field

(juxt_function_call
  name: (identifier) @_task
  args: (argument_list . [(identifier) @name (character_literal) @name (string_literal) @name (method_invocation name: (_) @name)])
  (#eq? @_task "task")) @target
; The grammar sometimes reads `task name` as a type and a name.
(local_variable_declaration
  type: (type_identifier) @_task
  declarator: (variable_declarator name: (_) @name)
  (#eq? @_task "task")) @target
(method_invocation
  name: (identifier) @_task
  arguments: (argument_list . [(character_literal) (string_literal)] @name)
  (#eq? @_task "task")) @target
(method_invocation
  object: (_) @_tasks
  name: (identifier) @_register
  arguments: (argument_list . [(character_literal) (string_literal)] @name)
  (#any-of? @_tasks "tasks" "project.tasks")
  (#any-of? @_register "register" "create")) @target

(program (local_variable_declaration declarator: (variable_declarator name: (_) @name)) @variable)
(assignment_expression
  left: (field_access object: (_) @_ext field: (_) @name)
  (#any-of? @_ext "ext" "project.ext" "rootProject.ext")) @variable
(method_invocation
  name: (identifier) @_ext
  body: (closure (expression_statement (assignment_expression left: (identifier) @name) @variable))
  (#eq? @_ext "ext"))

(import_declaration (scoped_identifier) @import)
(juxt_function_call
  name: (identifier) @_apply
  args: (argument_list (map_item key: (_) @_from value: [(character_literal) (string_literal)] @import))
  (#eq? @_apply "apply")
  (#eq? @_from "from"))

(method_invocation name: (identifier) @call)
(juxt_function_call name: (identifier) @call)
(object_creation_expression type: (type_identifier) @call)
