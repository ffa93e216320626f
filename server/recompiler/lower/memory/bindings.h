#pragma once

#include "recompiler/lower/context.h"

namespace shaderd {

// Appends a binding in the caller's layout, and returns its place in Variant::bindings.
uint32_t add_binding(VariantContext& context, Binding binding);
// Of a kind that a module has once.
uint32_t find_or_add_binding(VariantContext& context, BindingKind kind);
void use_workspace(VariantContext& context);
void use_fault_buffer(VariantContext& context);
// Refuses more bindings than the target allows a stage, and gives each runtime array what is left as its
// bound.
void fit_descriptor_limits(VariantContext& context);

}  // namespace shaderd
