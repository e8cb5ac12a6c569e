// cp.async at its least helpful: the target is spoilt as soon as a copy is issued, and the data arrives only
// when the thread that issued it waits for its group.
#pragma once

// Drops the copies that a thread never waited for.
void async_copies_forget(int thread);
