// Runs a threadgroup's threads one at a time, each up to its next barrier. So a missing barrier gives the same wrong
// result on every run, and one that only some threads reach ends the program.
#include <ucontext.h>

namespace host {
const unsigned most_threads = 256;
ucontext_t scheduler, threads[most_threads];
char stacks[most_threads][1 << 16];
unsigned current, waiting;

void barrier() {
    ++waiting;
    swapcontext(&threads[current], &scheduler);
}

// The order of the threads is reversed if `backwards`, since a race shows in only one of the two.
void run_group(void (*body)(), unsigned size, bool backwards) {
    if (size > most_threads) __builtin_trap();
    for (unsigned i = 0; i < size; ++i) {
        getcontext(&threads[i]);
        threads[i].uc_stack.ss_sp = stacks[i];
        threads[i].uc_stack.ss_size = sizeof stacks[i];
        threads[i].uc_link = &scheduler;
        makecontext(&threads[i], body, 0);
    }
    do {
        waiting = 0;
        for (unsigned i = 0; i < size; ++i) {
            current = backwards ? size - 1 - i : i;
            swapcontext(&scheduler, &threads[current]);
        }
    } while (waiting == size);
    if (waiting != 0) __builtin_trap();
}
}  // namespace host
