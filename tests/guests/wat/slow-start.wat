;; Its start function spins for as many rounds as the host says.
(component
  (import "test:host/start" (instance $host (export "rounds" (func (result u64)))))
  (core func $rounds (canon lower (func $host "rounds")))
  (core module $guest
    (import "host" "rounds" (func $rounds (result i64)))
    (func $start (local $left i64)
      (local.set $left (call $rounds))
      (loop (br_if 0 (i64.ne (local.tee $left (i64.sub (local.get $left) (i64.const 1))) (i64.const 0)))))
    (start $start)
    (func (export "count") (result i32) (i32.const 1)))
  (core instance $guest (instantiate $guest (with "host" (instance (export "rounds" (func $rounds))))))
  (func (export "count") (result u32) (canon lift (core func $guest "count"))))
