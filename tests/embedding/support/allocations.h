// Counting the process's calls of malloc and its kin, in all its threads and libraries.
#pragma once

long allocations_so_far(void);
