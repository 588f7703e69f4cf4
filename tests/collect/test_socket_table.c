/* The table against real sockets of this process, on loopback. */
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "collect/sockets/socket_table.h"
#include "support/test.h"

static const struct socket_info *info_of(const struct socket_table *table, int fd)
{
	struct stat status;

	assert_int_equal(fstat(fd, &status), 0);

	const struct socket_info *info = socket_table_find(table, status.st_ino);
	assert_non_null(info);
	return info;
}

static void read_table(struct socket_table *table, enum socket_protocol protocol)
{
	assert_int_equal(socket_table_read(table, PROTOCOL_BIT(protocol)), 0);
	if (table->results[protocol] < 0) {
		socket_table_free(table);
		skip();
	}
}

static int bind_loopback(int type, struct sockaddr_in *address)
{
	const int fd = socket(AF_INET, type, 0);
	socklen_t size = sizeof *address;

	*address = (struct sockaddr_in){ .sin_family = AF_INET,
					 .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	assert_int_equal(bind(fd, (struct sockaddr *)address, size), 0);
	assert_int_equal(getsockname(fd, (struct sockaddr *)address, &size), 0);
	return fd;
}

static void both_ends_of_a_tcp_connection_name_each_other(void **state)
{
	struct socket_table table = { 0 };
	struct sockaddr_in address;
	char bytes[1000] = { 0 };
	char spelt[SOCKET_ADDRESS_SIZE];
	char expected[SOCKET_ADDRESS_SIZE];
	const int listener = bind_loopback(SOCK_STREAM, &address);
	const int client = socket(AF_INET, SOCK_STREAM, 0);

	(void)state;
	assert_int_equal(listen(listener, 7), 0);
	assert_int_equal(connect(client, (struct sockaddr *)&address, sizeof address), 0);

	const int server = accept(listener, NULL, NULL);
	assert_int_equal(send(client, bytes, sizeof bytes, 0), sizeof bytes);
	assert_int_equal(recv(server, bytes, 400, MSG_WAITALL), 400);
	read_table(&table, PROTOCOL_TCP);
	string_printf(expected, sizeof expected, "127.0.0.1:%u", ntohs(address.sin_port));

	assert_int_equal(info_of(&table, listener)->state, SOCKET_LISTENING);
	assert_int_equal(info_of(&table, listener)->send_queue, 7);
	assert_string_equal(socket_address(info_of(&table, listener), spelt), expected);
	assert_string_equal(socket_peer_address(&table, info_of(&table, listener), spelt), "");
	assert_string_equal(socket_peer_address(&table, info_of(&table, client), spelt), expected);
	assert_int_equal(info_of(&table, client)->peer_inode, info_of(&table, server)->inode);
	assert_int_equal(info_of(&table, server)->peer_inode, info_of(&table, client)->inode);
	assert_true(info_of(&table, client)->is_loopback);
	assert_int_equal(info_of(&table, server)->uid, geteuid());
	assert_int_equal(info_of(&table, server)->receive_queue, 600);
	assert_int_equal(info_of(&table, server)->counters.received, 1000);
	close(server);
	close(client);
	close(listener);
	socket_table_free(&table);
}

static void a_unix_client_has_the_name_of_its_server(void **state)
{
	struct socket_table table = { 0 };
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char spelt[SOCKET_ADDRESS_SIZE];
	socklen_t size = sizeof address;
	const int listener = socket(AF_UNIX, SOCK_STREAM, 0);
	const int client = socket(AF_UNIX, SOCK_STREAM, 0);

	(void)state;
	/* The kernel chooses an abstract name. */
	assert_int_equal(bind(listener, (struct sockaddr *)&address, sizeof(sa_family_t)), 0);
	assert_int_equal(getsockname(listener, (struct sockaddr *)&address, &size), 0);
	assert_int_equal(listen(listener, 1), 0);
	assert_int_equal(connect(client, (struct sockaddr *)&address, size), 0);

	const int server = accept(listener, NULL, NULL);
	assert_int_equal(send(client, "hello", 5, 0), 5);
	read_table(&table, PROTOCOL_UNIX);
	address.sun_path[0] = '@';

	assert_string_equal(socket_peer_address(&table, info_of(&table, client), spelt),
			    address.sun_path);
	assert_string_equal(socket_address(info_of(&table, client), spelt), "");
	assert_int_equal(info_of(&table, client)->peer_inode, info_of(&table, server)->inode);
	assert_int_equal(info_of(&table, server)->receive_queue, 5);
	close(server);
	close(client);
	close(listener);
	socket_table_free(&table);
}

static void an_unconnected_udp_socket_is_listed(void **state)
{
	struct socket_table table = { 0 };
	struct sockaddr_in address;
	const int fd = bind_loopback(SOCK_DGRAM, &address);

	(void)state;
	read_table(&table, PROTOCOL_UDP);
	assert_int_equal(info_of(&table, fd)->state, SOCKET_UNCONNECTED);
	assert_int_equal(info_of(&table, fd)->local.port, ntohs(address.sin_port));
	assert_false(info_of(&table, fd)->is_loopback);
	close(fd);
	socket_table_free(&table);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(both_ends_of_a_tcp_connection_name_each_other),
		cmocka_unit_test(a_unix_client_has_the_name_of_its_server),
		cmocka_unit_test(an_unconnected_udp_socket_is_listed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
