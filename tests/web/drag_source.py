"""A window at 820, 0 that offers a file to whoever drags from it, as a file manager does."""

import sys
from pathlib import Path

import gi

gi.require_version("Gtk", "3.0")
from gi.repository import Gdk, Gtk

window, button = Gtk.Window(), Gtk.Button(label="Drag")
button.drag_source_set(Gdk.ModifierType.BUTTON1_MASK, [], Gdk.DragAction.COPY)
button.drag_source_add_uri_targets()
button.connect("drag-data-get", lambda _widget, _drag, data, *_: data.set_uris([Path(sys.argv[1]).as_uri()]))
window.connect("map-event", lambda *_: print("shown", flush=True))
window.add(button)
window.set_default_size(160, 160)
window.move(820, 0)
window.show_all()
Gtk.main()
