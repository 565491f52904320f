;; It imports what no host has, and what the host has in part or with other types. Each export calls one import.
(component
  (import "acme:log/sink@1.0.0" (instance $sink
    (export "file" (type $file (sub resource)))
    (export "ping" (func (param "n" u32) (result u32)))
    (export "open" (func (param "n" u32) (result (own $file))))))
  (import "wasi:random/random@0.2.0" (instance $random
    (export "get-random-u64" (func (result u64)))
    (export "roll" (func (param "sides" u32) (result u32)))))
  (import "witcell:host/clock@1.0.0" (instance $clock (export "now" (func (param "zone" u32) (result u32)))))
  (import "alone" (func $alone (param "n" u32) (result u32)))
  (core func $ping (canon lower (func $sink "ping")))
  (core func $open (canon lower (func $sink "open")))
  (core func $roll (canon lower (func $random "roll")))
  (core func $now (canon lower (func $clock "now")))
  (core func $alone (canon lower (func $alone)))
  (core func $random (canon lower (func $random "get-random-u64")))
  (core module $m
    (type $t (func (param i32) (result i32)))
    (import "" "ping" (func $ping (type $t)))
    (import "" "open" (func $open (type $t)))
    (import "" "roll" (func $roll (type $t)))
    (import "" "now" (func $now (type $t)))
    (import "" "alone" (func $alone (type $t)))
    (import "" "random" (func $random (result i64)))
    (table funcref (elem $ping $open $roll $now $alone))
    (func (export "reach") (param i32) (result i32) (call_indirect (type $t) (i32.const 7) (local.get 0)))
    (func (export "double") (param i32) (result i32) (drop (call $random)) (i32.shl (local.get 0) (i32.const 1))))
  (core instance $i (instantiate $m (with "" (instance
    (export "ping" (func $ping)) (export "open" (func $open)) (export "roll" (func $roll))
    (export "now" (func $now)) (export "alone" (func $alone)) (export "random" (func $random))))))
  (func (export "reach") (param "import" u32) (result u32) (canon lift (core func $i "reach")))
  (func (export "double") (param "n" u32) (result u32) (canon lift (core func $i "double"))))
