/*
 * What a keeper does after the last logout. It stays while the volume is held. Then it rests for
 * [session] ready: it keeps its plan, its logger and an opener, and so the next login starts none of those.
 * At rest it has no sandbox, no volume and no key, and holds no grant.
 */
#pragma once

enum idleness {
    KEEPER_STAYS,
    KEEPER_RESTS,
    KEEPER_LEAVES,
};

enum idleness idleness_review(void);
/* From now on it leaves where it would have rested. */
void idleness_forbid_rest(void);
