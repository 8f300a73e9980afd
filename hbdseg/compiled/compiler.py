"""numba's compiler, without the work that no kernel gains from. This module holds what uses its private parts.

Left alone, numba optimises each helper in full and makes machine code for it, and does both again in every caller.
Here a helper is only tidied. The kernel that it ends up in is optimised once, as a whole.
"""

import gc
from collections.abc import Iterable
from typing import Any, NamedTuple, NoReturn

from llvmlite import binding as llvm
from numba.core import codegen, compiler
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

_Library: Any = codegen.JITCodeLibrary  # numba's word for the code of one function and of all that it calls
_Compiler: Any = compiler.Compiler
_WRAPPER_PREFIX = "_ZN7cpython"  # of the function that unpacks Python's arguments for a kernel


class _KernelLibrary(_Library):
    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.name.startswith(_WRAPPER_PREFIX):  # it is long and has no loop, so it is not optimised
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        """Shrink new code with a few cheap passes. The full optimisation follows once the helpers are linked in."""
        module.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.add_refprune_pass()
        passes.run(module, self._codegen._pass_builder())


class _HelperLibrary(_KernelLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _LeanCompiler(_Compiler):
    library_class: Any

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.library_class(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        collecting = gc.isenabled()
        gc.disable()  # numba makes millions of objects, which the collector would go through again and again
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


class KernelCompiler(_LeanCompiler):
    library_class = _KernelLibrary

    def compile_extra(self, function: Any) -> Any:
        compiled = super().compile_extra(function)
        _connect(compiled.library, compiled._find_referenced_environments())
        return compiled


def _connect(library: Any, environments: Iterable[Any]) -> None:
    """Tell the helpers in this machine code where their Python objects are. `print` needs those, for one."""
    for environment in environments:
        library.codegen.set_env(environment.env_name, environment)


class HelperCompiler(_LeanCompiler):
    library_class = _HelperLibrary

    def compile_extra(self, function: Any) -> Any:
        self.state.flags.no_compile = True
        compiled = super().compile_extra(function)
        # numba looks a callee up by its entry point, which must be a built-in function that is no other callee's.
        entry_point = object().__sizeof__
        compiled.target_context.insert_user_function(entry_point, compiled.fndesc, [compiled.library])
        return compiled._replace(entry_point=entry_point)


class HelperDispatcher(CPUDispatcher):
    def __call__(self, *_: Any) -> NoReturn:
        raise TypeError(f"{self.py_func.__name__} is a helper, which only kernels can call")


class SavedKernel(NamedTuple):
    """What is pickled of a kernel."""

    signature: Any
    description: Any
    machine_code: bytes
    bitcode: bytes  # for a kernel that calls this one
    environment: Any  # the Python objects that the code refers to
    callees_environments: tuple[Any, ...]


def take_apart(compiled: Any) -> SavedKernel:
    if compiled.library.has_dynamic_globals:
        raise ValueError("the code holds addresses that are valid in this process only")
    (_, _, code), description, environment, signature, *_, callees = compiled._replace(type_annotation="")._reduce()
    machine_code, bitcode = code
    return SavedKernel(signature, description, machine_code, bitcode, environment, callees)


def put_together(saved: SavedKernel, context: Any) -> Any:
    # numba's own cache calls context.refresh(), which imports the whole compiler and doubles the start-up time.
    rtsys.initialize(context)
    library = _LoadedLibrary(context.codegen(), saved)
    entry_point = context.get_executable(library, saved.description, saved.environment)
    _connect(library, saved.callees_environments)
    return compiler.compile_result(
        typing_context=context.typing_context,
        target_context=context,
        entry_point=entry_point,
        library=library,
        signature=saved.signature,
        fndesc=saved.description,
        environment=saved.environment,
        referenced_envs=saved.callees_environments,
        objectmode=False,
        lifted=(),
        reload_init=[],
    )


class _LoadedLibrary(_Library):
    """Saved machine code. Parsing its bitcode is most of the loading, so that waits until a caller is compiled."""

    def __init__(self, generator: Any, saved: SavedKernel) -> None:
        super().__init__(generator, saved.description.qualname)
        self._bitcode = saved.bitcode
        self.enable_object_caching()
        self._set_compiled_object(saved.machine_code)
        self._finalize_final_module()

    def get_pointer_to_function(self, name: str) -> int:
        return self._codegen._engine.get_function_address(name)

    def _get_module_for_linking(self) -> Any:
        return llvm.parse_bitcode(self._bitcode)
