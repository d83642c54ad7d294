#pragma once

#include <stdbool.h>

/* Whether this machine is virtual, as far as it says so. */
bool hypervisor_is_present(void);
