/* The name by which a person knows a cgroup. */
#pragma once

#include "base/strpool.h"

/* "docker 3f2a1b9c04de" for a container, "mariadb.service" for a systemd unit, and otherwise the
 * path itself, which may be NULL. */
const char *cgroup_name(const char *path, struct strpool *strings);
