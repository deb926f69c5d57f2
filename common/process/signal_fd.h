/* Signals as a descriptor, for a command that runs other programs. */
#pragma once

/*
 * Blocks SIGCHLD and these signals, of which the last is 0, and returns a non-blocking signalfd for
 * them, or -1 with errno set. A SIGHUP that is ignored, as under nohup, stays so.
 */
int signal_fd_open(const int numbers[]);
