;; Passes its argument to an import of the host's own.
(component
  (import "acme:shop/prices@1.0.0" (instance $prices (export "lookup" (func (param "item" u32) (result u32)))))
  (core func $lookup (canon lower (func $prices "lookup")))
  (core module $guest
    (import "host" "lookup" (func $lookup (param i32) (result i32)))
    (func (export "price") (param i32) (result i32) (call $lookup (local.get 0))))
  (core instance $guest (instantiate $guest (with "host" (instance (export "lookup" (func $lookup))))))
  (func (export "price") (param "item" u32) (result u32) (canon lift (core func $guest "price"))))
