;; A WASI 0.1 command that prints a line. Like wasi-libc's, its start-up code traps if it runs again.
(module
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "\10\00\00\00\06\00\00\00")
  (data (i32.const 16) "hello\n")
  (global $has_run (mut i32) (i32.const 0))
  (func (export "_start")
    (if (global.get $has_run) (then unreachable))
    (global.set $has_run (i32.const 1))
    (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))))
