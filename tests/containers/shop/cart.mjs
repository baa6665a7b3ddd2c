// The project's test: against the database that compose has published, or with "own" one that Testcontainers starts.
import assert from 'node:assert';
import pg from 'pg';

let container, place = { host: 'localhost', port: 5432 };
if (process.argv[2] === 'own') {
    const { GenericContainer, Wait } = await import('testcontainers');
    container = await new GenericContainer('postgres').withExposedPorts(5432).withStartupTimeout(240_000)
        .withWaitStrategy(Wait.forAll([Wait.forLogMessage(/ready to accept/), Wait.forListeningPorts()])).start();
    place = { host: container.getHost(), port: container.getMappedPort(5432) };
}

const client = new pg.Client({ ...place, user: 'postgres' });
await client.connect();
await client.query('create table cart (price int); insert into cart values (40), (2)');
const { rows } = await client.query('select sum(price)::int as total from cart');
assert.equal(rows[0].total, 42);
console.log('the cart adds up');
await client.end();
await container?.stop();
