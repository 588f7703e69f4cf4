#pragma once

#include "proctop/query/row.h"
