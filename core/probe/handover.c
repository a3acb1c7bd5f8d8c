/* Gives the segment to the optop that started this process, which may outlive it by far. */
#include <sys/socket.h>
#include <sys/un.h>

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/probe/probe.h"

/* A symbolic link needs neither a descriptor nor a listener. */
void
handover_fail(const char *reason)
{
	char path[sizeof(config.launcher) + 16];

	if (config.launcher[0] == '\0')
		return;
	snprintf(path, sizeof(path), "%s/%d", config.launcher, (int)getpid());
	if (symlink(reason, path) == -1)
		return; /* The launcher has gone, so nobody is left to tell. */
}

bool
handover_send(int fd)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = { .bytes = { 0 } };
	char byte = 0;
	struct iovec data = { &byte, 1 };
	struct msghdr message = { .msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control) };
	bool sent;
	int peer;

	if (config.launcher[0] == '\0')
		return false;
	snprintf(address.sun_path, sizeof(address.sun_path), "%s/" SEG_SOCKET, config.launcher);
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	control.header.cmsg_len = CMSG_LEN(sizeof(int));
	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));

	peer = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (peer == -1) {
		handover_fail("it has no free descriptor");
		return false;
	}
	sent = connect(peer, (struct sockaddr *)&address, sizeof(address)) == 0 &&
	    sendmsg(peer, &message, MSG_NOSIGNAL) == 1;
	if (!sent && errno != ECONNREFUSED)
		handover_fail("it could not reach optop");
	close(peer);
	return sent;
}
