#include "record/session/pause_signal.h"

#include <stdlib.h>
#include <unistd.h>

#include "os/errno_guard.h"
#include "os/fatal_signals.h"
#include "os/shared_switch.h"
#include "record/session/service.h"

enum { SWITCH_CHECK_NS = 20 * VMS__MILLISECOND };

/* How far this process has followed the switch. It is one word, because another thread may fork at
 * any moment, and the child must then finish a change that was under way, and not make it twice. */
enum { FOLLOWED_FLIPS = 0xffff, PAUSE_IS_DUE = 1 << 16, RESUME_IS_DUE = 1 << 17 };
static uint32_t followed;

/* These outlive every recording, because a signal may arrive at any time. */
static vms__switch pause_switch;
static pid_t switch_maker;
static struct sigaction action_before_pause_signal;

static void on_pause_signal(int number) {
    VMS__KEEP_ERRNO;
    (void)number;
    vms__switch_press(&pause_switch);
    vms__service_wake_writer();
}

static void take_pause_signal(int number, struct sigaction *displaced) {
    sigaction(number, &(struct sigaction){.sa_handler = on_pause_signal, .sa_flags = SA_RESTART},
              displaced);
}

static bool join_switch_of_run(const vms_recording *recording) {
    const char *id = recording->under_command ? getenv("VMSCOPE_SWITCH") : NULL;
    return id && vms__switch_join(&pause_switch, (int)strtol(id, NULL, 10),
                                  recording->writer.sink.run_id);
}

void vms__pause_signal_start(vms_recording *recording) {
    int number = (int)recording->options->signal;
    if (!number)
        return;
    bool joined = join_switch_of_run(recording);
    if (joined)
        switch_maker = 0;
    else if (switch_maker == getpid() || vms__switch_create(&pause_switch))
        switch_maker = getpid();
    else
        vms__notes_add_error(&recording->notes, 0, "The signal has no effect, for lack of memory.");
    uint16_t flips = vms__switch_flips(&pause_switch);
    VMS__POKE(followed, flips);
    if (joined && flips % 2)
        recording->mode ^= VMS__MODE_PAUSED;
    take_pause_signal(number, &action_before_pause_signal);
}

/* A server may reset every signal that its master handles to the default action in its workers, and
 * the default is to die. This puts our handler back. A handler of the program's own is left
 * alone. */
static void keep_signal_harmless(int number) {
    struct sigaction current;
    if (sigaction(number, NULL, &current) != 0 || !vms__is_default_action(&current))
        return;
    take_pause_signal(number, &current);
    if (!vms__is_default_action(&current))
        sigaction(number, &current, NULL);
}

uint64_t vms__pause_signal_follow(vms_recording *recording) {
    int number = (int)recording->options->signal;
    if (!number)
        return UINT64_MAX;
    keep_signal_harmless(number);
    for (uint32_t state = VMS__PEEK(followed);; VMS__PUBLISH(followed, state)) {
        if (state & (PAUSE_IS_DUE | RESUME_IS_DUE)) {
            pthread_mutex_lock(&recording->service.callbacks);
            (state & PAUSE_IS_DUE ? vms_pause : vms_resume)(recording);
            pthread_mutex_unlock(&recording->service.callbacks);
            state &= FOLLOWED_FLIPS;
        } else if (state != vms__switch_flips(&pause_switch)) {
            state = ((state + 1) & FOLLOWED_FLIPS) |
                    (vms_is_paused(recording) ? RESUME_IS_DUE : PAUSE_IS_DUE);
        } else {
            return vms_now_ns() + SWITCH_CHECK_NS;
        }
    }
}

void vms__pause_signal_stop(vms_recording *recording) {
    int number = (int)recording->options->signal;
    struct sigaction current;
    /* Under the command, a late signal must not end a program that is on its way out. */
    if (number && !recording->under_command && sigaction(number, NULL, &current) == 0 &&
        current.sa_handler == on_pause_signal)
        sigaction(number, &action_before_pause_signal, NULL);
}
