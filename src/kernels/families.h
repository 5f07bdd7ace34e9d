// The distributions that R can call.
#pragma once

#include "gpubayes/dist/normal.h"
#include "kernels/family_list.h"

namespace gpubayes {

using Families = FamilyList<Normal>;

}  // namespace gpubayes
