"""torch."""

from migrate.models.library import LibraryModel

MODULES = ("torch.nn.Module", "torch.nn.modules.Module", "torch.nn.modules.module.Module")
_MEMBERS = """forward training extra_repr get_extra_state set_extra_state train eval apply to
    to_empty type float double half bfloat16 cpu cuda xpu ipu mtia compile share_memory zero_grad
    requires_grad_ state_dict load_state_dict parameters named_parameters buffers named_buffers
    children named_children modules named_modules add_module get_submodule set_submodule
    get_parameter get_buffer register_module register_parameter register_buffer
    register_forward_hook register_forward_pre_hook register_backward_hook
    register_full_backward_hook register_full_backward_pre_hook register_state_dict_pre_hook
    register_state_dict_post_hook register_load_state_dict_pre_hook
    register_load_state_dict_post_hook dump_patches call_super_init _version _apply _call_impl
    _get_name _parameters _buffers _modules _non_persistent_buffers_set _forward_hooks
    _forward_pre_hooks _backward_hooks _load_from_state_dict _save_to_state_dict
    _replicate_for_data_parallel __init__ __call__"""

# A library's module has something to save if its classes have one of these names.
STATE_MAKERS = ("Parameter", "Buffer", "UninitializedParameter", "UninitializedBuffer")
REGISTERING = ("register_buffer", "register_parameter", "register_module", "add_module")

MODEL = LibraryModel(
    transparent_decorators="torch.no_grad torch.inference_mode torch.compile torch.enable_grad",
    known_members=dict.fromkeys(MODULES, _MEMBERS),
    call_methods=dict.fromkeys(MODULES, "forward"),
    reads=dict.fromkeys(("torch", "numpy", "einops", "safetensors", "tqdm"), ""),
)
