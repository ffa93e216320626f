#pragma once

#include "library/registration.h"

// Compiles in the background for a draw that is wholly or partly made up. Only the cache gets the outcome.
namespace shaderd::library {

// Has the shader analysed, and then its likeliest variant compiled.
void guess_from_code(const std::shared_ptr<const Registration>& shader);

// Makes up the memory that a real draw's request lacks. Returns whether that has started a call.
bool guess_the_rest(const std::shared_ptr<const Registration>& shader, const Plan& plan,
                    v1::RecompileRequest request, Deadline deadline, const Ticket& ticket);

}  // namespace shaderd::library
