;; Two interfaces whose `run` functions have the same short name.
(component
  (core module $guest
    (func (export "one") (result i32) (i32.const 1))
    (func (export "two") (result i32) (i32.const 2)))
  (core instance $guest (instantiate $guest))
  (func $one (result u32) (canon lift (core func $guest "one")))
  (func $two (result u32) (canon lift (core func $guest "two")))
  (instance $first (export "run" (func $one)) (export "only-here" (func $one)))
  (instance $second (export "run" (func $two)) (export "inner" (instance $first)))
  (export "first:pkg/tools@1.0.0" (instance $first))
  (export "second:pkg/tools" (instance $second)))
