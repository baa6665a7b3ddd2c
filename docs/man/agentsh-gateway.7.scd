agentsh-gateway(7)

# NAME

agentsh-gateway - how a sandbox's connections and requests are judged

# DESCRIPTION

Under *[network] mode = allow*, each sandbox has a gateway, which its first query
or connection starts. While it is dead nothing gets out, and the next connection
starts another after half a second. *agentsh.conf*(5) has the policy's keys.

*agentctl allow*, *revoke* and *reload* return once running gateways have been
sent the new rules. Variables, trust in the CA, a *localhost* port and the text
of *agentsh --info* wait for a new sandbox. So does everything, if the sandbox
began without *mode = allow*.

# HOSTS

*example.org:443*
	That name. Case and a trailing dot make no difference.

*\*.example.org:443*
	Every name below it, at any depth, but not example.org itself.

*192.0.2.7:22*, *[2001:db8::7]:22*
	That address, even a private one.

*localhost:8000*, *127.0.0.1:8000*, *[::1]:8000*
	That port of the host's loopback. At most 22 ports, and not 3128 or \*. No
	wildcard matches localhost.

A URL, an address range or a non-ASCII name is an error in a rule. So is an IPv4
address written as anything but four plain numbers, and a request for one, such as
127.1, gets a 400.

A name that no rule allows is never looked up. An allowed one is looked up for
each connection, through the host's NSS. The gateway dials only the answers that
are public, lie in a *private* range, or have their own rule. These aren't public:

IPv4
	0/8, 10/8, 100.64/10, 127/8, 168.63.129.16, 169.254/16, 172.16/12,
	192.0.0/24, 192.168/16, 198.18/15 and 224/3.

IPv6
	Everything outside 2000::/3, and Teredo. Mapped, NAT64 and 6to4 addresses
	count as the IPv4 address in them.

The TLS hello that opens a connection, PostgreSQL's too, must name the host that was
dialled. So an allowed name on a shared CDN doesn't open its neighbours.

What the rules allow goes to an *upstream* proxy by name, except the host's
loopback and *http://* services, which are reached directly.

# CLIENTS

The sandbox's name server is the gateway. It gives each allowed name an address
from 28.18.0.0/15, the same in every sandbox, and says that other names don't
exist. So a name under a wildcard always exists, and MX, NS and CNAME records are
empty. A TCP connection to any address outside the sandbox's loopback arrives at the
gateway. One that is refused is accepted and then reset.

The gateway is also a proxy at 127.0.0.1:3128, for CONNECT, plain HTTP and SOCKS5.
*http_proxy*, *https_proxy* and *no_proxy* say so in both cases, unless
*[environment] set* overrides them, and so does a generated _/etc/ssh/ssh_config_.
A client that uses the proxy gets an error that says why. npm 9 would open a
connection to it for each package, so *npm_config_noproxy* leads npm past it, unless
the policy has *nested = yes* or connections can't be steered.

Steering connections takes BPF's *sk_lookup*. Where the kernel or a container
refuses that, only the proxy works, and syslog and *agentctl doctor* say so. There,
*fetch* in Node.js 24 needs *NODE_USE_ENV_PROXY=1*.

A refused look-up or steered connection, and a refusal to a client that hides it,
such as git or pip, is told on the sessions' standard error. There are at most five
such lines in a minute, all different. What a browser or the agent itself sends to
the proxy gets none, and neither does a host in *[network] deny*. The gateway waits
for the line to be written, for up to a second, before it answers the client.

localhost, the names below it, 127.0.0.0/8, 0.0.0.0, [::] and 198.18.0.1 are the
sandbox's own, but for the addresses and ports that a rule names. If the agent dials
a port of localhost on which only the host listens, *agentctl why* gives the line that
opens it.

## SRV and TXT records

These come from the host's DNS servers, for a name that a connection would have had
looked up. So mongodb+srv://shop.x1.mongodb.net needs only
*allow = \*.x1.mongodb.net:27017*. The hosts that an answer names need rules like
any other. With an upstream proxy, the name needs a rule without a wildcard.

An allowed name may also have \_grpc_config. in front, or \_SERVICE.\_tcp. for one of
mongodb, couchbase, couchbases, mysql, mysqlx, postgresql, etcd-client,
etcd-client-ssl, ldap, kerberos, xmpp-client, imaps, submission, http, https and
grpclb. Any other label could carry data out, so a rule has to name it.

# SERVICES

For a service's host and port the gateway ends TLS, judges each request, and makes
its own connection, which it verifies against the host's CA bundle. No
*[network] allow* line leads round that. Clients may speak HTTP/1.1, HTTP/2, gRPC or
WebSocket, and bodies stream in both directions. The server is spoken to in HTTP/1.1,
or in HTTP/2 for gRPC and where its handshake turns HTTP/1.1 down.

Rules see the decoded path. *GET* covers *HEAD*, and a gRPC method is a path, as in
*POST /shop.Till/\**. A *deny* line also fits other letter case, and a trailing slash
or dot. Where several services share a host, the first that allows a request serves
it, unless any denies it. A redirect goes back to the client, so the key never follows it.

Servers differ on %2F, %3F, %23, %3B, %25, a semicolon and //. A path with those goes
on as it was sent, if each way of reading it is allowed and none is denied. So
*GET /projects/\** allows /projects/team%2Fshop, unless /projects/team/\* is denied.
A rule can spell %2F itself, and needs a \* for the others. npm's @scope%2Fname is
simply @scope/name.

The gateway itself answers, and sends nothing, with:

400
	for two lengths, or a transfer coding other than chunked.

403
	for what the rules refuse. Also for a path with a dot segment, a backslash, a
	control character or a leading //, however it is escaped; a request that names
	another host, or overrides its method or path by a header or \_method; and TRACE,
	CONNECT, or a GET with a body.

502
	for a server's bad certificate, with the reason.

503
	for a key that is missing or unfit.

It removes Authorization, Cookie, the service's own header, headers such as
\*-api-key, parameters such as access_token and token, and the stand-in. An upgrade
other than WebSocket goes on as an ordinary request.

A key is read anew unless it was within the last 5 ms, less any white space and
byte-order mark around it. If an answer echoes a key of 16 characters or more, the gateway blots it out, and
for that it asks the server not to compress. *agentctl why* shows such changes, but for
the routine ones: stand-ins, compression, and a model's WebSocket giving way to POST.

A server may close an idle connection just as a request sets out. The gateway then
repeats a GET or HEAD, and nothing else. Other requests get a new connection, unless
that host has been seen to keep an idle one open for a second longer.

## Registries and LFS

A container registry's token is asked for with the stored key or with none, never
with the agent's own. The gateway keeps it, and the agent gets a stand-in, which works
only at a registry that has named the issuer's URL. Where a key was sent, that
issuer's answer is withheld unless it is a JSON object of at most 1 MiB.

An issuer that no registry has named yet looks like any other server. So from every
answer to a key, the gateway blots out a token at the top level of a JSON object: a
value of 16 characters or more, with no space among those, of _token_, _access_token_,
_refresh_token_ or _id_token_. Unless the key is a password (*basic*), as issuers take,
it spares a _token_ that isn't a JWT, and a stored file, known by its strong ETag. A
token in another form, or in a part that was asked for by Range, passes, so keep a
service's *allow* lines off whatever else hands out credentials.

Git LFS asks to download and to upload at one path, so there the gateway reads the
body. *allow = POST /\*/info/lfs/objects/batch* allows downloads, and uploads only to
a repository that git may push to. An object may then go to the very link that the
server has offered for it, whatever the *allow* lines, if that is at the same host or
service, or at a service without a key. A link's token becomes a stand-in, which is good
for that one link. At a host that *[network] allow* names, the gateway sees no request, so
the agent gets the token itself. Any other link loses the token that a key earned.

## Pushes

Where a service has *push* lines, the gateway reads a push up to its pack: the commands,
shallow lines, a certificate and push options, plain or in gzip, with SHA-1 or SHA-256.
If every ref and option is allowed and no ref is deleted, it sends that on and streams the
pack. Otherwise it sends nothing, and turns down each ref as a server would, with
status 200. It answers the empty request before a large push itself.

The lines also allow fetching from the repository, and LFS's uploads and locks there, but
not *git lfs unlock --force*. A repository's name must match in letter case. A push that
has passed goes on until its repository's last line is taken out.

## GraphQL

Under *api = graphql*, the endpoint is the path of each *allow* line that ends in *graphql* or
*graphql.json*, and the service's other paths pass unread. With no such line, every
request that could write is read as GraphQL. A WebSocket is refused anywhere in the service.

A request is a POST of JSON, alone or in a batch, or a GET without a mutation. It has only
*query*, *variables* and *operationName*, so a stored query is refused. Every operation in
it is judged, whichever is to run, by the real names of its top fields, through
aliases and fragments. What lies below such a field is allowed with it. Subscriptions
are refused, as is what servers read differently: a name that comes twice, a lone CR, or
a quote within a block string.

A mutation names what it changes by an opaque id. Where its line has a repository, the
gateway first asks the server, with the same key, in which repository that id is. That
query is in the log too. A request may have 20 such mutations. Beside such a line it also
asks for one that it will refuse, so that the line that it offers has the repository too.

## Trust

Each account has a CA of its own, made at its first login after a boot, whose key
stays on the host. A host's certificate is made anew each hour, so nothing expires
under a long session. _/run/agentsh/ca-bundle.crt_ and _/run/agentsh/cacerts_ hold
that CA and the host's bundle.

curl, git, Python, pip, uv, Go, cargo, gRPC, Node.js
	SSL_CERT_FILE, NODE_EXTRA_CA_CERTS and their like are set, and the system's
	bundle is covered by ours.

Java under _/usr/lib/jvm_
	Its store is covered.

Chromium, Chrome, Firefox
	They get a generated policy.

Chromium's headless shell, which Playwright starts
	NSS's list of CAs is covered by one that reads the system's bundle. That takes
	the host's p11-kit-modules. Playwright's own Firefox and WebKit are untested.

When the host replaces its bundle or Java's store, running sandboxes lose that cover,
and keep the variables.

# MODELS

For a service with an *api*, these calls are read. A GET or DELETE needs only its
*allow* line.

*anthropic*
	/v1/messages and its count_tokens, Bedrock's invoke, invoke-with-response-stream and
	count-tokens, and Vertex's :rawPredict and :streamRawPredict, of up to 64 MiB. A
	cloud's model is counted under Anthropic's name for it, and a tenth dearer unless it
	is global. What Bedrock's count-tokens has in base64 isn't read.

*openai*
	/responses, its compact and input_tokens, /chat/completions, /embeddings and
	Codex's /alpha/search, of up to 512 MiB.

*gemini*
	:generateContent, :streamGenerateContent and :countTokens, of up to 128 MiB, and
	Code Assist's /v1internal calls for Gemini CLI.

The hosts of Bedrock, Vertex and Code Assist are read by default where the service has
*command*, *oauth* or *sigv4*.

A refusal is a 400 in the API's own format, so that the agent stops and shows it.
A WebSocket in place of one of those calls gets a 426, at which Codex posts instead.
These are what each name in *hosted* covers, and what the agent must be able to reach:

*web_search*
	web_search\_\*, googleSearch, and OpenAI's web_search with external_web_access off.

*url*
	An image's url, file_url, fileData, or a page that Codex opens: that URL.

*mcp*
	mcp_servers, or a tool of type mcp: that URL.

*web_fetch*
	web_fetch\_\*, urlContext, and OpenAI's live search: each of the tool's
	allowed_domains and all below it, or with no such list, \*:443.

*code_execution*
	code_execution\_\*, code_interpreter, or a hosted shell: each domain of its
	network_policy, likewise.

*stored*
	file_id, prompt, container and cachedContent.

A type or name that the gateway doesn't know
	Any URL in it, which needs *url* too.

Text that mentions a URL passes, as do the schemas, arguments and results of the
agent's own tools. An unknown field passes unless it holds a URL. Claude Code asks
Anthropic about each host before it fetches from it, which is passed on only for
allowed hosts. Gemini CLI asks Google to fetch a page, is refused, and fetches it itself.

No line allows a body that could be read in two ways, or not at all:

- one that is compressed, isn't sent as application/json, or isn't one JSON object in UTF-8;
- a name that comes twice, or that differs from a known one only in case or
  underscores. Google's snake case is fine;
- a URL with anything but a plain host and port before its path;
- a query parameter that the call doesn't need;
- more than 400,000 values, or 16 MiB apart from long strings.

## The count

Before a request is sent, it is entered in the account's ledger at the most that it
can cost. That is a token for each of its bytes, or a full context of 1,050,000 if it
has a document or refers to stored turns, and then its maximum of output, or 128,000.
It goes only if the budget would outlast all the requests under way at such a cost,
and otherwise waits for them. At most four in which the provider runs tools are under
way at once. With *spend*, a service that has no price at all is refused.

The reply corrects the entry. If the client hangs up, the gateway still reads the
reply to its end. An error counts as only what the provider has reported. A model or
tier with no price is marked _unpriced_.

A reply that gives no usage is marked _unmeasured_, and the most stands. In two cases
its output counts as less, by the time that it took, at 500 tokens a second for
Anthropic's API and 1,000 for OpenAI's. That is above what their models write, hidden
reasoning included. Neither applies where the provider runs tools.

A chat stream without include_usage
	Its time, or a token for each byte that the model wrote, whichever is more.

A stream that the end of the sandbox or the gateway cuts off
	Its time and two seconds more, at api.anthropic.com and api.openai.com, which stop
	when the connection ends. Other providers may go on, as all do with a reply that
	isn't streamed.

The ledger, _/var/lib/agentsh/NAME.ledger_, grows by 512 bytes a request. While it is
damaged or can't be written, every request that costs is refused. Restore it, or move
it away to count from zero. A power cut can lose what the kernel had yet to write,
usually the last half minute.

# LIMITS

Connections
	8,192 for a sandbox, or two fifths of the host's hard limit on open files; more
	wait. One host's share is three quarters of what the others have left. Beyond
	that it gets a 503 or a reset.

Requests under way
	1,024 for a sandbox, shared likewise, and 100 on one HTTP/2 connection; more wait.
	A 503 once those waiting for a host exceed its share of the connections.

Headers, a TLS hello
	32 KiB, and for headers then a 431 or 502. A client has 30 seconds to send them.

Bodies that are read
	4 MiB for LFS, and for GraphQL, whose document may have 200,000
	tokens, nested 100 deep. 1 MiB for a push before its pack, or about 8,000 refs. Once a sandbox's bodies in hand come to
	32 MiB, each host has 4 MiB, and past that all but its oldest wait.

Connecting
	30 seconds, or 4 while the name has another address; then a 502.

Silence
	Unlimited, but 5 minutes between HTTP requests. Once one side has closed, 10
	minutes, or 10 seconds among more than 256 connections.

Reading a key
	5 seconds.

Timed rules
	1,024 for an account.

# WITHOUT A GATEWAY

Under *mode = host* the sandbox shares the host's network namespace. It gets copies of
_/etc/hosts_ and _/etc/resolv.conf_ as they are at login, so DNS works even where the
latter is a link into _/run_. The agent can:

- reach every service on the host's loopback, the local network and a cloud's metadata service;
- listen on the host's addresses, and take a free port that another program expects;
- connect to the host's abstract Unix sockets, such as X11's, unless Landlock is on and
  has ABI 6 (Linux 6.12);
- list the host's interfaces, routes and connections.

# SEE ALSO

*agentsh.conf*(5), *agentsh-audit*(5), *agentctl*(8)
