"""The messages that we use, in the order that gives them their numbers.

Each interface has the version that we bind, its requests and its events. Arguments are `i`nt,
`u`int, `f`ixed, `s`tring, `a`rray, `o`bject, `h` for a descriptor, and `n`ew object, whose
interface follows a second colon. Events beyond those listed carry nothing that we need.
"""

SCREENCOPY = "zwlr_screencopy_manager_v1"
POINTERS = "zwlr_virtual_pointer_manager_v1"
KEYBOARDS = "zwp_virtual_keyboard_manager_v1"
TOPLEVELS = "zwlr_foreign_toplevel_manager_v1"
LAYOUT = "zxdg_output_manager_v1"
DATA_CONTROLS = ("ext_data_control_manager_v1", "zwlr_data_control_manager_v1")
WLROOTS = {SCREENCOPY, POINTERS, KEYBOARDS, LAYOUT}

_DATA_CONTROL = "create_data_source:n:source get_data_device:no:data_device"
INTERFACES = {
    "wl_display": (1, "sync:n:callback get_registry:n:registry", "error:uus delete_id:u"),
    "callback": (1, "", "done:u"),
    "registry": (1, "bind:usun", "global:usu global_remove:u"),
    "wl_shm": (1, "create_pool:nhi:pool", ""),
    "pool": (1, "create_buffer:niiiiu:buffer destroy", ""),
    "buffer": (1, "destroy", ""),
    "wl_seat": (3, "get_pointer get_keyboard:n:keyboard", "capabilities:u"),
    "keyboard": (3, "release", "keymap:uhu"),
    "wl_output": (1, "", "geometry:iiiiissi"),
    LAYOUT: (1, "destroy get_xdg_output:no:place", ""),
    "place": (1, "", "logical_position:ii logical_size:ii"),
    SCREENCOPY: (2, "capture_output:nio:frame", ""),
    "frame": (2, "copy:o destroy copy_with_damage:o", "buffer:uuuu flags:u ready failed"),
    POINTERS: (1, "create_virtual_pointer:on:virtual_pointer", ""),
    "virtual_pointer": (
        1,
        "motion motion_absolute:uuuuu button:uuu axis frame axis_source axis_stop "
        "axis_discrete:uufi",
        "",
    ),
    KEYBOARDS: (1, "create_virtual_keyboard:on:virtual_keyboard", ""),
    "virtual_keyboard": (1, "keymap:uhu key:uuu modifiers:uuuu", ""),
    TOPLEVELS: (3, "", "toplevel:n:toplevel"),
    "toplevel": (
        3,
        "set_maximized unset_maximized set_minimized unset_minimized activate:o close "
        "set_rectangle destroy",
        "title:s app_id:s output_enter output_leave state:a done closed parent:o",
    ),
    DATA_CONTROLS[0]: (1, _DATA_CONTROL, ""),
    DATA_CONTROLS[1]: (2, _DATA_CONTROL, ""),
    "data_device": (
        2,
        "set_selection:o destroy set_primary_selection:o",
        "data_offer:n:offer selection:o finished primary_selection:o",
    ),
    "source": (1, "offer:s destroy", "send:sh cancelled"),
    "offer": (1, "receive:sh destroy", "offer:s"),
}

BUTTON_CODES = {"left": 0x110, "right": 0x111, "middle": 0x112}
WHEEL = {"up": (0, -1), "down": (0, 1), "left": (1, -1), "right": (1, 1)}
"""The axis and the way. The portal numbers buttons and axes alike."""
