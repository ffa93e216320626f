#pragma once

#include "worker/validator/module.h"

// The validator's steps, in the order of a module's sections. Each throws Unmet.
namespace shaderd::validator {

// Capabilities, extensions, the entry point and its execution modes.
void check_preamble(Module& module);
// Decorations, types, constants and global variables.
void check_declarations(Module& module);
// The entry point's list of variables, and those that are inputs or outputs.
void check_interface(Module& module);
void check_functions(Module& module);

}  // namespace shaderd::validator
