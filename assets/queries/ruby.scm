(module name: [(constant) @name (scope_resolution scope: (_) @owner name: (_) @name)]) @module
(class name: [(constant) @name (scope_resolution scope: (_) @owner name: (_) @name)]) @class

; Nesting makes a function a method in a class, but not in a module.
(module body: (body_statement (method name: (_) @name) @method))
(method name: (_) @name) @function
(singleton_method object: (constant) @owner name: (_) @name) @method
(singleton_method name: (_) @name) @method
(alias name: (identifier) @name) @method

(assignment left: [(constant) @name (scope_resolution name: (_) @name)]) @constant
(program (assignment left: (global_variable) @name) @variable)
(class body: (body_statement (assignment left: [(class_variable) (instance_variable)] @name) @field))
(call
  !receiver
  method: (identifier) @_attr
  arguments: (argument_list (simple_symbol) @name @field)
  (#any-of? @_attr "attr_reader" "attr_writer" "attr_accessor"))

(call
  !receiver
  method: (identifier) @_require
  arguments: (argument_list (string) @import)
  (#any-of? @_require "require" "require_relative" "load" "autoload"))

((call method: [(identifier) (constant)] @call) (#not-eq? @call "new"))
(call
  receiver: [(constant) @call (scope_resolution name: (_) @call)]
  method: (identifier) @_new
  (#eq? @_new "new"))
