/* The Docker socket, behind which nothing runs until its first client comes. */
#pragma once

#define SERVE_WORD "serve" /* `containers serve LISTENER LOCK` */

/* Has the socket take connections while this process lasts, and once it has had one, while the sandbox does.
 */
void docker_socket_offer(char **argv);
