;; Ways to spend the host's time or memory that the engine's own limits miss.
(component $sly
  (import "wasi:io/error@0.2.0" (instance $error (export "error" (type (sub resource)))))
  (alias export $error "error" (type $error))
  (import "wasi:io/streams@0.2.0" (instance $streams
    (export "error" (type $e (eq $error)))
    (export "output-stream" (type $s (sub resource)))
    (type $variant (variant (case "last-operation-failed" (own $e)) (case "closed")))
    (export "stream-error" (type $failure (eq $variant)))
    (export "[method]output-stream.write-zeroes"
      (func (param "self" (borrow $s)) (param "len" u64) (result (result (error $failure)))))))
  (alias export $streams "output-stream" (type $stream))
  (import "wasi:cli/stdout@0.2.0" (instance $stdout
    (export "output-stream" (type $s (eq $stream)))
    (export "get-stdout" (func (result (own $s))))))
  (import "test:host/sink" (instance $sink (export "take" (func (param "texts" (list string))))))

  (component $wide
    (core module $m
      (memory (export "memory") 64)
      (func (export "realloc") (param i32 i32 i32 i32) (result i32) (i32.const 0))
      (func (export "take") (param i32 i32)))
    (core instance $m (instantiate $m))
    (func (export "take") (param "text" string)
      (canon lift (core func $m "take") (memory (core memory $m "memory")) (realloc (core func $m "realloc")) string-encoding=utf16)))
  (instance $wide (instantiate $wide))

  (component $narrow
    (import "take" (func $take (param "text" string)))
    (core module $memory (memory (export "memory") 16))
    (core instance $memory (instantiate $memory))
    (core func $take (canon lower (func $take) (memory (core memory $memory "memory"))))
    (core module $m
      (import "host" "take" (func $take (param i32 i32)))
      (func (export "run") (loop (call $take (i32.const 0) (i32.const 0x100000)) (br 0))))
    (core instance $m (instantiate $m (with "host" (instance (export "take" (func $take))))))
    (func (export "run") (canon lift (core func $m "run"))))
  (instance $narrow (instantiate $narrow (with "take" (func $wide "take"))))
  (export "transcode" (func $narrow "run"))

  (core module $memory (memory (export "memory") 32))
  (core instance $memory (instantiate $memory))
  (alias core export $memory "memory" (core memory $heap))
  (core func $zeroes (canon lower (func $streams "[method]output-stream.write-zeroes") (memory $heap)))
  (core func $stdout (canon lower (func $stdout "get-stdout")))
  (core func $take (canon lower (func $sink "take") (memory $heap)))
  (core module $guest
    (import "host" "memory" (memory 32))
    (import "host" "zeroes" (func $zeroes (param i32 i64 i32)))
    (import "host" "stdout" (func $stdout (result i32)))
    (import "host" "take" (func $take (param i32 i32)))
    (func (export "zeroes") (call $zeroes (call $stdout) (i64.const 0x10000000000) (i32.const 0)))
    ;; Each of the strings is the same megabyte.
    (func (export "alias") (param $count i32) (local $at i32)
      (loop
        (i64.store (i32.shl (local.get $at) (i32.const 3)) (i64.const 0x0010000000100000))
        (br_if 0 (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 1))) (local.get $count))))
      (call $take (i32.const 0) (local.get $count)))
    (func (export "realloc") (param i32 i32 i32 i32) (result i32) (loop (br 0)) unreachable)
    (func (export "ignore") (param i32 i32))
    (func (export "nothing"))
    (func (export "spin") (loop (br 0))))
  (core instance $guest (instantiate $guest (with "host" (instance
    (export "memory" (memory $heap))
    (export "zeroes" (func $zeroes))
    (export "stdout" (func $stdout))
    (export "take" (func $take))))))
  (func (export "zeroes") (canon lift (core func $guest "zeroes")))
  (func (export "alias") (param "count" u32) (canon lift (core func $guest "alias")))
  (func (export "in-realloc") (param "text" string)
    (canon lift (core func $guest "ignore") (memory $heap) (realloc (core func $guest "realloc"))))
  (func (export "after-return") (canon lift (core func $guest "nothing") (post-return (core func $guest "spin")))))
