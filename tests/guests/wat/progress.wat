;; A plain worker that reports each of its steps.
(component
  (import "witcell:host/progress@1.0.0" (instance $host
    (export "report" (func (param "done" u64) (param "total" (option u64)) (param "message" string)))))
  (core module $shared (memory (export "memory") 1) (data (i32.const 0) "<b>\1b"))
  (core instance $shared (instantiate $shared))
  (core func $report (canon lower (func $host "report") (memory (core memory $shared "memory"))))
  (core module $guest
    (import "host" "report" (func $report (param i64 i32 i64 i32 i32)))
    (func (export "work") (param $steps i64) (local $done i64)
      (loop $again
        (local.set $done (i64.add (local.get $done) (i64.const 1)))
        (call $report (local.get $done) (i32.const 1) (local.get $steps) (i32.const 0) (i32.const 4))
        (br_if $again (i64.lt_u (local.get $done) (local.get $steps))))))
  (core instance $guest (instantiate $guest (with "host" (instance (export "report" (func $report))))))
  (func (export "work") (param "steps" u64) (canon lift (core func $guest "work"))))
