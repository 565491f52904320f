;; The least that shows whether an instance was kept.
(component
  (core module $guest
    (global $calls (mut i32) (i32.const 0))
    (func (export "count") (result i32)
      (global.set $calls (i32.add (global.get $calls) (i32.const 1)))
      (global.get $calls)))
  (core instance $guest (instantiate $guest))
  (func (export "count") (result u32) (canon lift (core func $guest "count"))))
