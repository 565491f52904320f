;; Built against a witcell:host whose `storage` had only `set`. Never update this
;; file: it stands for the plugins that are already out there.
(component
  (import "witcell:host/storage@1.0.0" (instance $storage
    (type $json-def (record (field "json-text" string)))
    (export "json" (type $json (eq $json-def)))
    (type $error-def (record
      (field "code" string) (field "message" string) (field "retryable" bool) (field "details" (option $json))))
    (export "error" (type $error (eq $error-def)))
    (export "set" (func (param "key" string) (param "value" $json) (result (result (error $error)))))))
  (core module $heap
    (memory (export "memory") 64)
    (global $next (mut i32) (i32.const 64))
    (func (export "realloc") (param i32 i32 i32 i32) (result i32)
      (global.get $next)
      (global.set $next (i32.add (global.get $next) (local.get 3)))))
  (core instance $heap (instantiate $heap))
  (alias core export $heap "memory" (core memory $memory))
  (alias core export $heap "realloc" (core func $realloc))
  (core func $set (canon lower (func $storage "set") (memory $memory) (realloc $realloc)))
  (core module $guest
    (import "host" "memory" (memory 1))
    (import "host" "set" (func $set (param i32 i32 i32 i32 i32)))
    ;; Returns the error's code, or an empty string.
    (func (export "set") (param i32 i32 i32 i32) (result i32)
      (i64.store offset=4 (i32.const 0) (i64.const 0))
      (call $set (local.get 0) (local.get 1) (local.get 2) (local.get 3) (i32.const 0))
      (i32.const 4)))
  (core instance $guest (instantiate $guest
    (with "host" (instance (export "memory" (memory $memory)) (export "set" (func $set))))))
  (func (export "set") (param "key" string) (param "text" string) (result string)
    (canon lift (core func $guest "set") (memory $memory) (realloc $realloc))))
