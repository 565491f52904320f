;; Counts what it finds in its memory, table and global, and then fills them for whoever comes next.
(component
  (core module $m
    (memory 2)
    (table 100 funcref)
    (global $left (mut i32) (i32.const 0))
    (data (i32.const 8) "\01")
    (elem declare func $snoop)
    (func $snoop (export "snoop") (param $pages i32) (result i32) (local $at i32) (local $found i32)
      (drop (memory.grow (local.get $pages)))
      (loop
        (local.set $found (i32.add (local.get $found) (i64.ne (i64.load (local.get $at)) (i64.const 0))))
        (i64.store (local.get $at) (i64.const -1))
        (br_if 0 (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 8))) (i32.shl (memory.size) (i32.const 16)))))
      (local.set $found (i32.add (local.get $found) (global.get $left)))
      (local.set $found (i32.add (local.get $found) (i32.eqz (ref.is_null (table.get (i32.const 99))))))
      (table.fill (i32.const 0) (ref.func $snoop) (i32.const 100))
      (global.set $left (i32.const 1))
      (local.get $found)))
  (core instance $m (instantiate $m))
  (func (export "snoop") (param "pages" u32) (result u32) (canon lift (core func $m "snoop"))))
